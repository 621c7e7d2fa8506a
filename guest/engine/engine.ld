/* switch.asm defines the address. */
ENTRY(start)
PHDRS {
  constants PT_LOAD FLAGS(4);
  text PT_LOAD FLAGS(5);
  data PT_LOAD FLAGS(6);
}
SECTIONS {
  . = services_address;
  .rodata : { *(.services) *(.rodata*) *(.data.rel.ro*) *(.got*) } :constants
  mayfly_exports : { KEEP(*(mayfly_exports)) } :constants
  . = ALIGN(4096);
  .text : { *(.text*) } :text
  . = ALIGN(4096);
  .bss : { *(.bss*) } :data
  /DISCARD/ : { *(.note*) *(.comment) *(.eh_frame*) }
}
