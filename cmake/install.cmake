# What `cmake --install` copies; docs/install.md lists it. drop_ins.cmake adds the links.
include(GNUInstallDirs)

set(share "${CMAKE_INSTALL_DATAROOTDIR}")
install(TARGETS coresift)
install(DIRECTORY "${MANUALS}/man1" TYPE MAN)
install(FILES "${MANUALS}/bash/coresift" DESTINATION "${share}/bash-completion/completions")
install(FILES "${MANUALS}/zsh/_coresift" DESTINATION "${share}/zsh/site-functions")

file(GLOB data CONFIGURE_DEPENDS examples spark)
install(DIRECTORY ${data} DESTINATION "${share}/coresift" PATTERN __pycache__ EXCLUDE)
file(GLOB front_pages CONFIGURE_DEPENDS README.md LICENSE)
install(FILES ${front_pages} TYPE DOC)
install(DIRECTORY docs TYPE DOC)
