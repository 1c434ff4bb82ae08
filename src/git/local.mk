# Included by Makefile.am.

libcore_a_SOURCES += \
	src/git/gitblob.c src/git/gitblob.h \
	src/git/gitconfig.c src/git/gitconfig.h \
	src/git/gitdir.c src/git/gitdir.h \
	src/git/gitenv.c src/git/gitenv.h \
	src/git/gitindex.c src/git/gitindex.h \
	src/git/gitracy.c src/git/gitracy.h \
	src/git/gitmerge.c src/git/gitmerge.h \
	src/git/gitsafe.c src/git/gitsafe.h \
	src/git/gitscopes.c src/git/gitscopes.h \
	src/git/giturl.c src/git/giturl.h
