target_sources(mayfly_objects PRIVATE backtrace.cpp debug_info.cpp elf_file.cpp image.cpp loader.cpp record.cpp)
