// Unwind rules and variable locations in the style of AMD's own compiler, which is not packaged
// outside ROCm. gfx90a gets the older one-byte operations, and gfx1100 those after DW_OP_LLVM_user.
// The functions save nothing themselves, so only the rules can find their callers.

.if .amdgcn.gfx_generation_number == 9
  .set VECTOR_HIGH, 0x14
  .macro operation old, new
    .byte \old
  .endm
  .macro frame_address
    .cfi_llvm_def_aspace_cfa 65, 0, 6
  .endm
  // v40 is at CFA + 256 in the lanes that were active on entry.
  .macro saved_v40
    .cfi_escape 0x10, 0xa8, 0x14, 14, 0x90, 0xa8, 0x14, 0x16, 0xe4, 0x80, 0x02, 0xe6, 17, 0x94, 8, 0xec, 32, 64
    .cfi_escape 0x10, 17, 8, 0x90, 36, 0x93, 4, 0x90, 37, 0x93, 4
  .endm
  .macro saved_s33
    .cfi_escape 0x10, 65, 5, 0x90, 0xa8, 0x14, 0xe4, 8
  .endm
.else
  .set VECTOR_HIGH, 0x0c
  .macro operation old, new
    .byte 0xe9, \new
  .endm
  .macro frame_address
    .cfi_escape 0x0f, 9, 0x90, 65, 0x94, 4, 0x35, 0x24, 0x36, 0xe9, 2
  .endm
  .macro saved_v40
    .cfi_escape 0x10, 0xa8, 0x0c, 17, 0x90, 0xa8, 0x0c, 0x16, 0xe9, 5, 0x80, 0x02, 0xe9, 7, 1, 0x94, 4, 0xe9, 12, 32, 32
    .cfi_register 1, 36
  .endm
  .macro saved_s33
    .cfi_escape 0x10, 65, 6, 0x90, 0xa8, 0x0c, 0xe9, 5, 8
  .endm
.endif

.macro function name
  .globl \name
  .protected \name
  .type \name, @function
\name:
  .cfi_startproc
.endm

.macro end name
  .cfi_endproc
.L\name\()_end:
  .size \name, . - \name
.endm

.cfi_sections .debug_frame
.text

function rules_kernel
  .cfi_llvm_def_aspace_cfa 65, 0, 6
  .cfi_undefined 16
  s_swappc_b64 s[30:31], s[4:5]
in_kernel:
  s_endpgm
end rules_kernel

// Its return address is in lanes 0 and 1 of v40, and its caller's s33 in lane 2.
function outer
  frame_address
  .cfi_escape 0x10, 16, 12, 0x90, 0xa8, VECTOR_HIGH, 0x9d, 32, 0, 0x90, 0xa8, VECTOR_HIGH, 0x9d, 32, 32
  saved_s33
  s_swappc_b64 s[30:31], s[4:5]
in_outer:
  s_setpc_b64 s[30:31]
end outer

// Its return address is in s30:s31, its caller's s33 in s6, and its caller's EXEC in s4 and s5.
function inner
  frame_address
  .cfi_escape 0x10, 16, 8, 0x90, 62, 0x93, 4, 0x90, 63, 0x93, 4
  .cfi_register 65, 38
  saved_v40
in_inner:
  s_trap 2
  s_setpc_b64 s[30:31]
end inner

.section .debug_abbrev
  .byte 1, 0x11, 1, 0x11, 1, 0x12, 1, 0, 0                  // compile unit: low_pc, high_pc
  .byte 2, 0x24, 0, 0x03, 8, 0x3e, 0x0b, 0x0b, 0x0b, 0, 0   // base type: name, encoding, size
  .byte 3, 0x2e, 1, 0x03, 8, 0x11, 1, 0x12, 1, 0, 0         // subprogram: name, low_pc, high_pc
  .byte 4, 0x34, 0, 0x03, 8, 0x49, 0x13, 0x02, 0x0a, 0, 0   // variable: name, type, location
  .byte 0

.macro subprogram name
  .byte 3
  .asciz "\name"
  .quad \name, .L\name\()_end
.endm

// Its location runs up to the next label 2.
.macro variable name
  .byte 4
  .asciz "\name"
  .long .Lint - .Lunit
  .byte 2f - 1f
1:
.endm

// At s33 + 4 in private memory.
.macro in_frame
  .byte 0x90, 65, 0x94, 4
  .if .amdgcn.gfx_generation_number == 9
    .byte 0x36, 0x25
  .endif
  .byte 0x34, 0x22, 0x35
  operation 0xe1, 2
.endm

.section .debug_info
.Lunit:
  .long .Lunit_end - .Lunit - 4
  .short 4
  .long 0
  .byte 8, 1
  .quad rules_kernel, .Linner_end
.Lint:
  .byte 2
  .asciz "int"
  .byte 5, 4
  subprogram rules_kernel
  variable of_kernel
  in_frame
2:
  .byte 0
  subprogram outer
  variable of_outer
  in_frame
2:
  .byte 0
  subprogram inner
  variable of_inner
  in_frame
2:
  variable in_v1
  .byte 0x90, 0x81, VECTOR_HIGH
  operation 0xe2, 3
  .byte 0x34, 0x1e
  operation 0xe3, 4
2:
  variable in_lds
  .byte 0x38, 0x33
  operation 0xe1, 2
2:
  variable in_lds_at_s7
  .byte 0x33
  operation 0xe8, 9
  .byte 39, 4
2:
  variable repeated
  .byte 0x31, 0x9f
  operation 0xeb, 11
  .byte 8, 4
2:
  variable joined
  .byte 0x32, 0x9f, 0x93, 2, 0x31, 0x9f, 0x93, 2
  operation 0xea, 10
2:
  variable undefined
  operation 0xe7, 8
2:
  .byte 0, 0
.Lunit_end:
