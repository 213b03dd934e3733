//! Scans, selection, histograms and sorting against sequential references, on every back end.

mod histogram;
mod manual;
mod scan;
mod scratch;
mod select;
mod sequence;
mod sort;
mod support;
