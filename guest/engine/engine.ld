/* switch.asm defines the address. */
ENTRY(start)
PHDRS {
  text PT_LOAD FLAGS(5);
  data PT_LOAD FLAGS(6);
}
SECTIONS {
  . = services_address;
  /* Together, so that a call touches as few pages as it can. */
  .services : { *(.services) } :text
  mayfly_exports : { KEEP(*(mayfly_exports)) } :text
  .text : { *(.text*) *(.rodata*) *(.data.rel.ro*) *(.got*) } :text
  . = ALIGN(4096);
  .bss : { *(.bss*) } :data
  /DISCARD/ : { *(.note*) *(.comment) *(.eh_frame*) }
}
