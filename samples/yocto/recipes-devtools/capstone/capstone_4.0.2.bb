SUMMARY = "Disassembly library, with the processors that ptr-trace needs it for"
HOMEPAGE = "https://www.capstone-engine.org/"
LICENSE = "BSD-3-Clause & NCSA"
LIC_FILES_CHKSUM = "file://LICENSE.TXT;md5=1cfbff4f40612b0144e498a47c91499c \
                    file://LICENSE_LLVM.TXT;md5=71df953c321b5b31ae94316a7fb6a7f3"

SRC_URI = "${DEBIAN_MIRROR}/main/c/capstone/capstone_${PV}.orig.tar.gz"
SRC_URI[sha256sum] = "7c81d798022f81e7507f1a60d6817f63aa76e489aa4e7055255f21a22f5e526a"

EXTRA_OEMAKE = "CAPSTONE_ARCHS='x86 arm' CAPSTONE_STATIC=no CAPSTONE_BUILD_CORE_ONLY=yes \
                PREFIX=${prefix} LIBDIRARCH=${baselib}"

do_compile() {
	oe_runmake all
}

do_install() {
	oe_runmake DESTDIR=${D} install
}
