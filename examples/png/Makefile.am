bin_PROGRAMS = png2pam
png2pam_SOURCES = main.c decode.c decode.h
png2pam_CFLAGS = $(PNG_CFLAGS)
png2pam_LDADD = $(PNG_LIBS)
