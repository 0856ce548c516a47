/* Keeps what the entry points reach, and merges Rust's thousands of sections into a few. */
SECTIONS {
  .text 0 : { KEEP(*(.text.__ferry_* .text.omp_* .text.GOMP_*)) *(.text .text.*) }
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

/* A library's own objects are linked to these names, so they reach the runtime even where libgomp was loaded first. */
__wrap_GOMP_target_data_ext = GOMP_target_data_ext;
__wrap_GOMP_target_end_data = GOMP_target_end_data;
__wrap_GOMP_target_enter_exit_data = GOMP_target_enter_exit_data;
__wrap_GOMP_target_update_ext = GOMP_target_update_ext;
