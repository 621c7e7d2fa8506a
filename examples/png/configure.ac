AC_INIT([png2pam], [1.0])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
AC_CHECK_HEADER([virtine.h], [], [AC_MSG_ERROR([run configure with CC=mayfly-cc])])
PKG_CHECK_MODULES([PNG], [libpng])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
