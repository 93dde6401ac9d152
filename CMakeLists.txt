cmake_minimum_required(VERSION 3.18)
project(cosmid VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "Audit and rewrite the Cosmos DB ids that an EF Core upgrade changes")

option(COSMID_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(COSMID_PORTABLE "Build without vector instructions" OFF)
option(COSMID_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion $<$<BOOL:${COSMID_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE COSMID_VERSION="${PROJECT_VERSION}" $<$<BOOL:${COSMID_PORTABLE}>:COSMID_PORTABLE>)
if(COSMID_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET libcurl>=7.80 libcrypto sqlite3>=3.33 libedit)
# Lua is linked statically: it runs faster, and always matches the embedded bytecode.
find_program(LUA lua5.4 REQUIRED)
find_path(LUA_HEADERS lua.h REQUIRED PATH_SUFFIXES lua5.4)
find_library(LUA_ARCHIVE liblua5.4.a REQUIRED)
find_library(CJSON_ARCHIVE liblua5.4-cjson.a REQUIRED)
find_file(ARGPARSE argparse.lua REQUIRED PATH_SUFFIXES share/lua/5.4 share/lua/5.3 share/lua/5.1)

# Everything under lua/ but the type stubs goes inside the executable.
file(GLOB_RECURSE EMBEDDED CONFIGURE_DEPENDS lua/cosmid.lua lua/cosmid/*)
list(APPEND EMBEDDED ${ARGPARSE})
add_custom_command(OUTPUT embedded.c
  COMMAND ${LUA} -E ${PROJECT_SOURCE_DIR}/cmake/embed.lua embedded.c ${PROJECT_SOURCE_DIR}/lua ${EMBEDDED}
  DEPENDS ${EMBEDDED} cmake/embed.lua
  VERBATIM)

# The parts that know nothing of Lua or the network, which the fuzzers link too.
add_library(cosmid_core STATIC
  host/batch.c host/buffer.c host/codec.c host/culture.c host/export.c host/json_scan.c host/json_text.c
  host/platform.c host/sieve.c)
target_include_directories(cosmid_core PUBLIC host)
target_link_libraries(cosmid_core PUBLIC Threads::Threads m)

add_executable(cosmid
  host/main.c host/http.c embedded.c
  host/bind/codec.c host/bind/crypto.c host/bind/guard.c host/bind/http.c host/bind/json.c host/bind/reader.c
  host/bind/set.c host/bind/sqlite.c host/bind/system.c)
target_include_directories(cosmid SYSTEM PRIVATE ${LUA_HEADERS})
target_link_libraries(cosmid PRIVATE cosmid_core ${CJSON_ARCHIVE} ${LUA_ARCHIVE} PkgConfig::LIBRARIES ${CMAKE_DL_LIBS} m)
# For the C modules that scripts and specs require.
target_link_options(cosmid PRIVATE LINKER:--export-dynamic-symbol=lua*)

# One test for each spec file, so that they run side by side.
enable_testing()
file(GLOB SPECS CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} spec/*_spec.lua)
foreach(spec IN LISTS SPECS)
  string(REGEX REPLACE "^spec/(.*)_spec\\.lua$" "\\1" name ${spec})
  add_test(NAME ${name} COMMAND cosmid run spec/run.lua ${spec} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
endforeach()

include(cmake/package.cmake)
