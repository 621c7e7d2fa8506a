target_sources(mayfly_objects PRIVATE cpu.cpp module.cpp slot_layout.cpp)
