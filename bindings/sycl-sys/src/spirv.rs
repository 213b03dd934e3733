//! An edit to SPIR-V that SYCL source cannot ask for.

/// Gives a module's one kernel a vector type hint, so that the CPU device does not vectorise it across
/// work-items. For groups of one that code would never run, and is most of the time to compile.
pub fn mark_as_vectorised(module: &mut Vec<u8>) {
    const HEADER_WORDS: usize = 5;
    const OP_ENTRY_POINT: u32 = 15;
    const OP_EXECUTION_MODE: u32 = 16;
    const VEC_TYPE_HINT: u32 = 30;
    const FOUR_FLOATS: u32 = 4 << 16 | 5;

    let words: Vec<u32> = module
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_ne_bytes)
        .collect();
    // An instruction's first word holds its length and its operation. Modes follow the entry points.
    let (mut at, mut kernel) = (HEADER_WORDS, None);
    while let Some(&first) = words.get(at) {
        if first & 0xffff == OP_ENTRY_POINT {
            kernel = words.get(at + 2).copied();
        } else if let Some(kernel) = kernel {
            let mode = [
                4 << 16 | OP_EXECUTION_MODE,
                kernel,
                VEC_TYPE_HINT,
                FOUR_FLOATS,
            ];
            module.splice(4 * at..4 * at, mode.into_iter().flat_map(u32::to_ne_bytes));
            return;
        }
        at += (first as usize >> 16).max(1);
    }
}
