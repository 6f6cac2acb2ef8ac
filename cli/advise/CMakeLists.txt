target_sources(interlane_cli PRIVATE advise.cpp explain.cpp profile.cpp subject.cpp)
