// Runs the example program on the Verilated co-processor, and then loads other models into it.

#include "Vcore.h"
#include "simkrt_port.h"
#include "verilated.h"

#define main example
#include "example.h"
#undef main

extern "C" const uint32_t stricter[], trees[];
extern "C" const size_t stricter_bytes, trees_bytes;

static Vcore *core;
// A bus address is a distance from here, so the core reads the program's own static memory.
static uint32_t origin;

static void tick(int cycles) {
    while (cycles--) {
        core->dma_readdatavalid = core->dma_read;
        if (core->dma_read)
            core->dma_readdata = *(const uint32_t *)(intptr_t(&origin) + int32_t(core->dma_address));
        for (bool level : {false, true}) core->clk = level, core->eval();
        core->csr_read = core->csr_write = 0;
    }
}

uint32_t simkrt_port_read(uintptr_t, unsigned reg) {
    core->csr_address = reg, core->csr_read = 1;
    tick(1 + READ_LATENCY);
    return core->csr_readdata;
}

void simkrt_port_write(uintptr_t, unsigned reg, uint32_t value) {
    core->csr_address = reg, core->csr_writedata = value, core->csr_write = 1;
    tick(4);
}

uint32_t simkrt_port_address(const void *pointer) { return uint32_t(intptr_t(pointer) - intptr_t(&origin)); }

void simkrt_port_flush(const void *, size_t) {}

int main() {
    VerilatedContext context;
    Vcore verilated{&context};
    core = &verilated, core->rst = 1;
    tick(4);
    core->rst = 0;
    example();

    simkrt_model_facts facts;
    int same = -1;
    int64_t score = 0;
    printf("trees: %d\n", simkrt_load(&device, trees, trees_bytes) == SIMKRT_MISMATCH);
    simkrt_inspect(stricter, stricter_bytes, &facts);
    simkrt_load(&device, stricter, stricter_bytes);
    const uint32_t *const last = images + (PROTOTYPES - 1) * SIMKRT_IMAGE_WORDS;
    simkrt_verify(&device, images, last, facts.threshold, &same, &score);
    printf("stricter: %d %u\n", same, simkrt_permille_of(score, facts.score_one));
    printf("limits: %u %u\n", simkrt_permille(INT64_MIN), simkrt_permille(INT64_MAX));
    return 0;
}
