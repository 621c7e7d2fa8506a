target_sources(mayfly_objects PRIVATE failure.cpp interrupt.cpp text.cpp)
