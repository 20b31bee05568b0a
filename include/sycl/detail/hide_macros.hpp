// Sets aside the program's macros whose names the headers use, until <restore_macros.hpp>.
// Installing adds the directives for each such name.
