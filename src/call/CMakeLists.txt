target_sources(mayfly_objects PRIVATE
  call.cpp diagnosis.cpp guest_clock.cpp instance.cpp pool.cpp program.cpp shell.cpp snapshot.cpp turns.cpp typed_call.cpp
  watchdog.cpp)
