//! Rows, segments, tiles, shared arrays and stencils, on every back end.

mod bad_input;
mod reference;
mod rows;
mod stencils;
mod tiles;
