//! The code that replaces a provider's `clock_gettime`. It is only data in this process.

#![allow(unsafe_code, reason = "the assembler makes the bytes, so that they can be read as source")]

// int clock_gettime(clockid_t clock: edi, struct timespec *time: rsi)
//
// Position-independent. It uses no stack, and only registers that a C function may overwrite.
// Only the monotonic clock moves: tokens and certificates follow the wall clock, and stay valid.
std::arch::global_asm!(
    ".pushsection .rodata.armtape_clock_stub, \"a\"",
    ".globl armtape_clock_stub",
    ".hidden armtape_clock_stub",
    "armtape_clock_stub:",
    "    mov eax, {clock_gettime}",
    "    syscall",
    "    test eax, eax",
    "    jnz 2f",
    "    cmp edi, {monotonic}",
    "    jne 2f",
    //   rax = the offset in the selected slot + time->tv_nsec
    "    movzx ecx, byte ptr [rip + 4f]",
    "    lea rdx, [rip + 3f]",
    "    mov rax, [rdx + 8 * rcx]",
    "    add rax, [rsi + 8]",
    //   time->tv_sec += rax / 1e9; time->tv_nsec = rax % 1e9
    "    xor edx, edx",
    "    mov ecx, 1000000000",
    "    div rcx",
    "    add [rsi], rax",
    "    mov [rsi + 8], rdx",
    "    xor eax, eax",
    "2:  ret",
    ".org armtape_clock_stub + {slots}",
    "3:  .quad 0, 0",
    ".org armtape_clock_stub + {selector}",
    "4:  .byte 0",
    ".popsection",
    clock_gettime = const libc::SYS_clock_gettime,
    monotonic = const libc::CLOCK_MONOTONIC,
    slots = const SLOTS,
    selector = const SELECTOR,
);

// SAFETY: the symbol is defined above, read-only, and ends with the selector's one byte.
unsafe extern "C" {
    #[link_name = "armtape_clock_stub"]
    pub(super) safe static STUB: [u8; SELECTOR as usize + 1];
}

/// Where in the stub two offsets lie, each in 64-bit nanoseconds.
pub(super) const SLOTS: u64 = 64;
/// Where the byte lies that says which offset is in use.
pub(super) const SELECTOR: u64 = SLOTS + 16;
