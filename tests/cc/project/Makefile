CFLAGS = -O2 -std=gnu11 -Wall -Werror -fopenmp -fopenmp-targets=nvptx64-nvidia-cuda --offload-arch=sm_80
CPPFLAGS = -Ishapes -MMD -MP
LDFLAGS = -L. -Wl,--gc-sections
LDLIBS = -lshapes -lm
MEMBERS = shapes/multiply.o shapes/square.o shapes/sum.o shapes/unused.o

program: main.o libshapes.a
	$(CC) $(LDFLAGS) main.o $(LDLIBS) -o $@

libshapes.a: $(MEMBERS)
	$(AR) rcs $@ $^

-include main.d $(MEMBERS:.o=.d)
