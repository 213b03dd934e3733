//! Stacks that a kernel's threads run on, and can be suspended on.

use crate::os::{self, PAGE};

const STACK_BYTES: usize = 256 << 10;

/// The top of a stack that no thread is using. Stacks are never unmapped.
pub struct Stack(usize);

impl Stack {
    pub fn new() -> Self {
        Self(
            os::map_guarded(PAGE, STACK_BYTES).expect("no memory for a stack") + PAGE + STACK_BYTES,
        )
    }

    /// A stack pointer at which [`switch`] enters `start`, passing on its `argument`.
    pub fn prepare(&mut self, start: unsafe extern "C" fn(usize) -> !) -> usize {
        // Stacks that all began at one page offset would compete for the same cache sets.
        let top = self.0 - self.0 / PAGE % 61 * 64;
        // SAFETY: the slot is within the stack. Once it is popped, the stack is aligned as after a call.
        unsafe { ((top - 16) as *mut usize).write(start as usize) };
        top - 16 - 6 * 8
    }
}

/// Saves this stack in `save` and continues on the stack `to`.
///
/// # Safety
/// `to` comes from [`Stack::prepare`] or an earlier `switch`, and is used once.
#[unsafe(naked)]
pub unsafe extern "C" fn switch(argument: usize, save: *mut usize, to: usize) {
    std::arch::naked_asm!(
        "push rbp; push rbx; push r12; push r13; push r14; push r15",
        "mov [rsi], rsp",
        "mov rsp, rdx",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        // A `ret` would be mispredicted every time.
        "pop rax; jmp rax",
    )
}
