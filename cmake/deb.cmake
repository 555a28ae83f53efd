# `cpack` makes a Debian package of everything that is installed.
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The mixwell maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "MCMC for Stan programs, formulas and C++ functions")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "mixwell draws from any density that is known up to a constant. It compiles
Stan programs in memory, with no C++ compiler, runs until the draws can be
trusted, and says in plain words when they cannot.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Only PNG figures need this, and it is loaded when one is asked for.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS librsvg2-2)
# Only programs that link to the libraries need these.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfmt-dev, libutf8proc-dev, libminizip-dev, libexpat1-dev, libzstd-dev, zlib1g-dev, llvm-19-dev")
include(CPack)
