// Asks the SDRAM model for the next word in every cycle, and prints the cycles that WORDS take.
#include "job.h"
#include "sdram.h"

int main() {
    const Chip chip = read_array<Chip>(1)[0];
    Sdram sdram(chip, read_array<Traffic>(1)[0], 0);
    uint64_t now = 0;
    for (uint32_t data; sdram.reads < WORDS; sdram.answer(++now, data))
        sdram.accept(now, true, 4 * sdram.reads);
    printf("%llu\n", (unsigned long long)now);
}
