/* Keeps what the entry points reach, and merges Rust's thousands of sections into a few. */
SECTIONS {
  .text 0 : { KEEP(*(.text.__ferry_* .text.omp_* .text.GOMP_* .text.__wrap_GOMP_*)) *(.text .text.*) }
  .rodata 0 : { *(.rodata .rodata.*) }
  .eh_frame 0 : { KEEP(*(.eh_frame)) }
  .gcc_except_table 0 : { *(.gcc_except_table .gcc_except_table.*) }
  .data.rel.ro 0 : { *(.data.rel.ro .data.rel.ro.*) }
  .data 0 : { *(.data .data.*) }
  .bss 0 : { *(.bss .bss.*) }
  .tdata 0 : { *(.tdata .tdata.*) }
  .tbss 0 : { *(.tbss .tbss.*) }
  .init_array.00100 0 : { KEEP(*(.init_array.00100)) }
  .init_array 0 : { KEEP(*(.init_array)) }
  /DISCARD/ : { *(.llvmbc .llvmcmd .llvm_addrsig .debug_gdb_scripts .comment) }
}
