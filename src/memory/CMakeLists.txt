target_sources(mayfly_objects PRIVATE address_space.cpp guest_memory.cpp pager.cpp)
