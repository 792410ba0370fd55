# Two components: "runtime" is what the packages hold, and "library" is what a program needs to link to ainic.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

get_property(modules GLOBAL PROPERTY AINIC_MODULES)
add_library(ainic_library INTERFACE)
target_link_libraries(ainic_library INTERFACE ${modules})
set_target_properties(ainic_library PROPERTIES EXPORT_NAME ainic)
add_library(ainic::ainic ALIAS ainic_library)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

# `ainic env --gin` finds the plugin in lib/ beside bin/, whatever the distribution calls its library folder.
install(TARGETS ainic rccl-gin-ainic RUNTIME DESTINATION bin COMPONENT runtime LIBRARY DESTINATION lib COMPONENT runtime)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/ainic COMPONENT runtime)
install(DIRECTORY docs examples DESTINATION share/doc/ainic USE_SOURCE_PERMISSIONS COMPONENT runtime)
if(AINIC_LICENCES)
  install(DIRECTORY ${AINIC_LICENCES}/ DESTINATION share/doc/ainic/licences COMPONENT runtime)
endif()

foreach(manual IN ITEMS man=man/man1/ainic.1 bash=bash-completion/completions/ainic zsh=zsh/site-functions/_ainic
    fish=fish/vendor_completions.d/ainic.fish)
  string(REGEX MATCH "(.*)=(.*)/(.*)" matched ${manual})
  set(file ${PROJECT_BINARY_DIR}/share/${CMAKE_MATCH_2}/${CMAKE_MATCH_3})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/${CMAKE_MATCH_2})
  add_custom_command(OUTPUT ${file} COMMAND ainic manual ${CMAKE_MATCH_1} > ${file} DEPENDS ainic)
  install(FILES ${file} DESTINATION share/${CMAKE_MATCH_2} COMPONENT runtime)
  list(APPEND manuals ${file})
endforeach()
add_custom_target(manuals ALL DEPENDS ${manuals})

install(TARGETS ainic_library ${modules} EXPORT ainic ARCHIVE DESTINATION lib COMPONENT library)
install(DIRECTORY src/ DESTINATION include/ainic COMPONENT library FILES_MATCHING PATTERN *.h PATTERN cli EXCLUDE)
install(EXPORT ainic NAMESPACE ainic:: FILE Targets.cmake DESTINATION lib/cmake/ainic COMPONENT library)
write_basic_package_version_file(ainicConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/ainicConfig.cmake cmake/Dependencies.cmake ${PROJECT_BINARY_DIR}/ainicConfigVersion.cmake
  DESTINATION lib/cmake/ainic COMPONENT library)
list(JOIN modules " -l" module_flags)
configure_file(cmake/ainic.pc.in ainic.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ainic.pc DESTINATION lib/pkgconfig COMPONENT library)

if(AINIC_PORTABLE)
  include(packaging/Packages.cmake)
endif()
