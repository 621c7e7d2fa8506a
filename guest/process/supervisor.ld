/* supervisor.c defines the address. */
ENTRY(start)
PHDRS {
  text PT_LOAD FLAGS(5);
  data PT_LOAD FLAGS(6);
  stack PT_GNU_STACK FLAGS(6);
}
SECTIONS {
  . = supervisor_address;
  .text : { *(.text*) *(.rodata*) } :text
  . = ALIGN(4096);
  .data : { *(.data*) *(.got*) } :data
  .bss : { *(.bss*) } :data
  /DISCARD/ : { *(.note*) *(.comment) *(.eh_frame*) }
}
