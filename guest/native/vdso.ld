/* One read-only segment that is the file itself, as in Linux's vDSO. */
PHDRS {
  text PT_LOAD FILEHDR PHDRS FLAGS(5);
  dynamic PT_DYNAMIC FLAGS(4);
}
SECTIONS {
  . = SIZEOF_HEADERS;
  .hash : { *(.hash) } :text
  .dynsym : { *(.dynsym) }
  .dynstr : { *(.dynstr) }
  .gnu.version : { *(.gnu.version) }
  .gnu.version_d : { *(.gnu.version_d) }
  .dynamic : { *(.dynamic) } :text :dynamic
  .text : { *(.rodata*) *(.text*) } :text
  /DISCARD/ : { *(.note*) *(.comment) *(.eh_frame*) }
}
VERSION {
  LINUX_2.6 { global: __vdso_*; local: *; };
}
