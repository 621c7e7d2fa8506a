target_sources(mayfly_objects PRIVATE budget.cpp cgroup.cpp failure.cpp file.cpp fork.cpp interrupt.cpp launch.cpp mapping.cpp memory_file.cpp text.cpp thread.cpp)
