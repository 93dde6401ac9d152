# What `cmake --install` and CPack deliver.
include(GNUInstallDirs)

set(MANUALS ${PROJECT_SOURCE_DIR}/cmake/manuals.lua)
set(GENERATED cosmid.1 cosmid.bash cosmid.zsh cosmid.fish)
add_custom_command(OUTPUT ${GENERATED} COMMAND cosmid run ${MANUALS} ${GENERATED} DEPENDS cosmid ${MANUALS} VERBATIM)
add_custom_target(manuals ALL DEPENDS ${GENERATED})
add_custom_target(docs COMMAND cosmid run ${MANUALS} ${PROJECT_SOURCE_DIR}/docs/commands.md VERBATIM)

set(SHARE ${CMAKE_INSTALL_DATADIR})
install(TARGETS cosmid)
install(DIRECTORY rules DESTINATION ${SHARE}/cosmid)
# The example scripts and the sample, without the developers' shell scripts.
install(DIRECTORY scripts DESTINATION ${SHARE}/cosmid FILES_MATCHING REGEX "\\.(lua|json|jsonl|cs|yaml)$")
# For editors: the type stubs, and the annotated sources that they refer to. The executable has its own copy.
install(DIRECTORY lua DESTINATION ${SHARE}/cosmid FILES_MATCHING PATTERN "*.lua")
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md CONTRIBUTING.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(FILES ${PROJECT_BINARY_DIR}/cosmid.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/cosmid.bash DESTINATION ${SHARE}/bash-completion/completions RENAME cosmid)
install(FILES ${PROJECT_BINARY_DIR}/cosmid.zsh DESTINATION ${SHARE}/zsh/vendor-completions RENAME _cosmid)
install(FILES ${PROJECT_BINARY_DIR}/cosmid.fish DESTINATION ${SHARE}/fish/vendor_completions.d)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_VENDOR "The cosmid authors")
set(CPACK_PACKAGE_CONTACT "The cosmid authors")
set(CPACK_PACKAGE_DESCRIPTION "cosmid finds the documents that an EF Core upgrade would stop finding by key,
says whether to keep the old escaping or rewrite the ids, and rewrites them.")
set(CPACK_PACKAGE_FILE_NAME cosmid-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
include(CPack)
