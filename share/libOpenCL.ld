/* DPC++ comes with libOpenCL.so, so many builds say -lOpenCL although they call none of it. This
   empty linker script is found only where no real library is, and lets those builds link. */
