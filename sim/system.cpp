// Runs the C driver against the Verilated co-processor and a model of the shared SDRAM.
// system_bench.py builds it, writes the job to its standard input, and reads a line for each query.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "Vcore.h"
#include "avalon_monitor.h"
#include "job.h"
#include "sdram.h"
#include "simkrt.h"
#include "simkrt_port.h"
#include "verilated.h"

struct Job {
    Chip chip;
    Traffic traffic;
    uint32_t seed, prototypes, queries, neighbors, threshold_low, threshold_high;
};

// Cycles that the processor spends around each access to a register.
constexpr int ACCESS_CYCLES = 4;

[[noreturn]] static void fail(const char *who, const char *what) {
    printf("failed %s: %s\n", who, what);
    exit(0);
}

class System {
  public:
    Sdram sdram;
    // The processor's view of memory. Nothing reaches the SDRAM until the driver flushes it.
    std::vector<uint32_t> cached;
    uint64_t now = 0;

    explicit System(const Job &job)
        : sdram(job.chip, job.traffic, job.seed), cached(sdram.words.size()),
          monitor(4 * sdram.words.size()) {
        core.rst = 1;
        idle(4);
        core.rst = 0;
        idle(1);
    }

    uint32_t read(unsigned reg) {
        core.csr_address = reg, core.csr_read = 1;
        tick();
        core.csr_address = ~reg % (1 << ADDRESS_BITS), core.csr_read = 0;
        idle(READ_LATENCY);
        const uint32_t data = core.csr_readdata;
        idle(ACCESS_CYCLES);
        return data;
    }

    void write(unsigned reg, uint32_t value) {
        core.csr_address = reg, core.csr_writedata = value, core.csr_write = 1;
        tick();
        core.csr_writedata = ~value, core.csr_write = 0;
        idle(ACCESS_CYCLES);
    }

    bool await_interrupt(uint64_t cycles) {
        while (!core.irq && cycles--) tick();
        return core.irq;
    }

    ~System() { core.final(); }

  private:
    VerilatedContext context;
    Vcore core{&context};
    AvalonMonitor monitor;
    bool in_reset = true, data_valid = false;

    void idle(int cycles) {
        while (cycles--) tick();
    }

    // Ends the present cycle. The harness holds what is set here, but waitrequest, for the next.
    void tick() {
        const bool mapped = core.dma_address / 4 < sdram.words.size();
        core.dma_waitrequest = !sdram.accept(now, core.dma_read && mapped, core.dma_address);
        const char *breach = monitor.check(
            {in_reset, bool(core.dma_read), bool(core.dma_waitrequest), data_valid, core.dma_address});
        if (breach) fail("Avalon", breach);
        core.dma_readdatavalid = data_valid = sdram.answer(++now, core.dma_readdata);
        in_reset = core.rst;
        for (bool level : {false, true}) core.clk = level, core.eval();
    }
};

static std::unique_ptr<System> board;

uint32_t simkrt_port_read(uintptr_t, unsigned reg) { return board->read(reg); }

void simkrt_port_write(uintptr_t, unsigned reg, uint32_t value) { board->write(reg, value); }

uint32_t simkrt_port_address(const void *pointer) {
    return uint32_t((const char *)pointer - (const char *)board->cached.data());
}

void simkrt_port_flush(const void *start, size_t bytes) {
    memcpy((char *)board->sdram.words.data() + simkrt_port_address(start), start, bytes);
}

static void must(simkrt_status status, const simkrt_device &device) {
    if (status == SIMKRT_OK) return;
    char what[64];
    snprintf(what, sizeof what, "status %d, fault %u", status, unsigned(device.fault));
    fail("driver", what);
}

// Every other query sleeps until the interrupt; the rest poll.
static simkrt_ranking compare(simkrt_device &device, const simkrt_gallery &gallery,
                              const uint32_t *query, bool sleeps) {
    simkrt_ranking ranking;
    simkrt_interrupt(&device, sleeps);
    must(simkrt_start(&device, &gallery, query), device);
    const uint64_t cycles = uint64_t(gallery.count + 1) * device.period + SIMKRT_PATIENCE_CYCLES;
    if (sleeps && !board->await_interrupt(cycles * device.patience)) fail("interrupt", "never came");
    must(sleeps ? simkrt_poll(&device, &ranking) : simkrt_wait(&device, &ranking), device);
    if (board->await_interrupt(0)) fail("interrupt", "stayed high");
    return ranking;
}

int main() {
    const Job job = read_array<Job>(1)[0];
    const int64_t threshold = int64_t(uint64_t(job.threshold_high) << 32 | job.threshold_low);
    board = std::make_unique<System>(job);
    simkrt_device device;
    must(simkrt_open(&device, 0), device);
    // Memory that is slowed on purpose needs a longer wait.
    device.patience *= 1 + job.traffic.extra_latency;

    uint32_t *const query = board->cached.data() + 1;
    std::vector<uint32_t> labels(job.prototypes);
    simkrt_gallery gallery;
    simkrt_gallery_init(&gallery, query + SIMKRT_IMAGE_WORDS, labels.data(), job.prototypes);
    for (uint32_t label : read_array<uint32_t>(job.prototypes))
        must(simkrt_enrol(&gallery, read_array<uint8_t>(SIMKRT_IMAGE_BYTES).data(), label), device);

    for (uint32_t n = 0; n < job.queries; n++) {
        memcpy(query, read_array<uint8_t>(SIMKRT_IMAGE_BYTES).data(), SIMKRT_IMAGE_BYTES);
        const uint64_t began = board->now;
        const simkrt_ranking ranking = compare(device, gallery, query, n % 2);
        const simkrt_result result = simkrt_vote(&gallery, &ranking, job.neighbors, threshold);
        printf("answer %llu %d %lld %u", (unsigned long long)(board->now - began),
               int32_t(result.label), (long long)result.score, ranking.checksum);
        for (uint32_t rank = 0; rank < ranking.found; rank++)
            printf(" %u %lld", ranking.best[rank].index, (long long)ranking.best[rank].score);
        printf("\n");
        fflush(stdout);
    }
    const Sdram &sdram = board->sdram;
    printf("memory");
    for (uint64_t count : {sdram.reads, sdram.row_misses, sdram.refreshes, sdram.cpu_reads})
        printf(" %llu", (unsigned long long)count);
    printf("\n");
    board.reset();
    return 0;
}
