# What a program needs in order to link this build's libmayfly.
set(MAYFLY_CC_FLAGS)
if(MAYFLY_SANITIZE)
  set(MAYFLY_CC_FLAGS -fsanitize=${MAYFLY_SANITIZE} -fno-sanitize-recover=all -fsanitize-link-c++-runtime)
endif()

# mayfly_add_annotated(NAME SOURCES file... [OUTPUT file] [OPTIONS flag...] [LIBRARIES item...])
#
# Builds a program with the mayfly-cc of this build tree, or its mayfly-c++ if a source is C++, as the target NAME_program.
# OUTPUT is NAME in the current binary folder unless given. A library is a linker flag, or a static library's target,
# which also lends its include folders and definitions.
function(mayfly_add_annotated name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" OUTPUT "SOURCES;OPTIONS;LIBRARIES")
  if(NOT arg_OUTPUT)
    set(arg_OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${name})
  endif()
  set(flags -O2 ${MAYFLY_WARNINGS} ${MAYFLY_CC_FLAGS} ${arg_OPTIONS})

  # Never built: this gathers the libraries' settings, and puts the sources in the compilation database.
  set(shadow ${name}_sources)
  add_library(${shadow} OBJECT EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_include_directories(${shadow} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(${shadow} PRIVATE ${arg_OPTIONS})
  set(libraries)
  set(built_libraries)
  foreach(library IN LISTS arg_LIBRARIES)
    if(TARGET ${library})
      target_link_libraries(${shadow} PRIVATE ${library})
      list(APPEND built_libraries ${library})
      set(library $<TARGET_FILE:${library}>)
    endif()
    list(APPEND libraries ${library})
  endforeach()
  set(folders "$<FILTER:$<TARGET_PROPERTY:${shadow},INCLUDE_DIRECTORIES>,EXCLUDE,^/usr/include$>")
  set(definitions "$<TARGET_PROPERTY:${shadow},COMPILE_DEFINITIONS>")

  set(linker mayfly-cc)
  set(objects)
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source FILENAME file_name)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.${file_name}.o)
    set(compile mayfly-cc)
    if(source MATCHES "\\.cpp$")
      set(compile mayfly-c++ -std=c++23)
      set(linker mayfly-c++)
    endif()
    add_custom_command(OUTPUT ${object}
      COMMAND ${compile} ${flags} -Wno-unused-command-line-argument "-I$<JOIN:${folders},;-I>"
              "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>" -MD -MF ${object}.d -c ${source} -o ${object}
      DEPENDS ${source} mayfly-cc mayfly-c++ mayfly_plugin DEPFILE ${object}.d
      COMMENT "Compiling ${file_name} with mayfly-cc" COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND objects ${object})
  endforeach()

  add_custom_command(OUTPUT ${arg_OUTPUT}
    COMMAND ${linker} ${flags} ${objects} ${libraries} -o ${arg_OUTPUT}
    DEPENDS ${objects} ${built_libraries} mayfly-ld mayfly_guest_start mayfly_static
    COMMENT "Linking ${name} and its guests" COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(${name}_program ALL DEPENDS ${arg_OUTPUT})
endfunction()
