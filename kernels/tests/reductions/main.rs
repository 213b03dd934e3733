//! Reductions and maps on every back end, against a sequential statement of the order.

mod closures;
mod failures;
mod host;
mod lines;
mod operators;
mod order;
mod reference;
mod statistics;

#[global_allocator]
static ALLOCATOR: alpaka_testkit::CountingAllocator = alpaka_testkit::CountingAllocator;
