# What `cmake --install build` puts in place. It goes on using the libraries that it was built with.
include(CMakePackageConfigHelpers)

set_target_properties(boxwright boxwright_api PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS boxwright DESTINATION bin)
install(TARGETS boxwright_api EXPORT boxwright DESTINATION lib FILE_SET HEADERS DESTINATION include)
install(FILES ${PROJECT_BINARY_DIR}/lib/libboxwright_torch.so DESTINATION lib OPTIONAL)
install(EXPORT boxwright NAMESPACE boxwright:: FILE boxwright-config.cmake DESTINATION lib/cmake/boxwright)
write_basic_package_version_file(boxwright-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/boxwright-config-version.cmake DESTINATION lib/cmake/boxwright)
