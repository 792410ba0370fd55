ainic_module(bundle USES base tree package report)

set(catalogue ${PROJECT_SOURCE_DIR}/data/catalogue.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${catalogue})
file(READ ${catalogue} catalogue_text)
file(CONFIGURE OUTPUT catalogue.inc CONTENT "R\"json(@catalogue_text@)json\"\n" @ONLY)
target_include_directories(ainic_bundle PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
