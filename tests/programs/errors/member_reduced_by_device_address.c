struct stats {
  int bins[4];
};

void count(struct stats *s) {
#pragma omp target parallel for is_device_ptr(s) reduction(+: s->bins[0:4]) // UNSUPPORTED: by a device address
  for (int i = 0; i < 8; i++) s->bins[i % 4]++;
}

int main(void) {}
