/* Talking to the co-processor. */
#include "simkrt.h"
#include "simkrt_port.h"

/* A poll takes a cycle at least, so this allows memory to be many times slower than the core. */
#define DEFAULT_PATIENCE 16
/* Covers the depth of the pipeline, and lets the core report a silent memory itself. */
#define SPARE_CYCLES SIMKRT_PATIENCE_CYCLES

static uint32_t get(const simkrt_device *device, unsigned reg)
{
    return simkrt_port_read(device->base, reg);
}

static void put(const simkrt_device *device, unsigned reg, uint32_t value)
{
    simkrt_port_write(device->base, reg, value);
}

/* Reads that are already on the bus must come back before the core is ready again. */
static simkrt_status stop(simkrt_device *device)
{
    put(device, SIMKRT_REG_COMMAND, SIMKRT_COMMAND_ABORT);
    for (uint32_t polls = 0; polls < SPARE_CYCLES; polls++)
        if (SIMKRT_STATUS_READY(get(device, SIMKRT_REG_STATUS)))
            return SIMKRT_OK;
    return SIMKRT_BUSY;
}

simkrt_status simkrt_open(simkrt_device *device, uintptr_t base)
{
    device->base = base;
    device->patience = DEFAULT_PATIENCE;
    device->fault = SIMKRT_FAULT_NONE;
    device->period = device->count = 0;
    if (get(device, SIMKRT_REG_ID) != SIMKRT_MAGIC)
        return SIMKRT_ABSENT;
    const uint32_t core = get(device, SIMKRT_REG_CORE);
    if (SIMKRT_CORE_VERSION(core) != SIMKRT_MAP_VERSION)
        return SIMKRT_ABSENT;
    if (SIMKRT_CORE_ARCH(core) != SIMKRT_ARCH_NETWORK ||
        get(device, SIMKRT_REG_MODEL) != SIMKRT_FINGERPRINT)
        return SIMKRT_MISMATCH;
    device->period = get(device, SIMKRT_REG_PERIOD);
    simkrt_interrupt(device, 0);
    return stop(device);
}

void simkrt_interrupt(simkrt_device *device, int enable)
{
    put(device, SIMKRT_REG_CONTROL, enable ? SIMKRT_CONTROL_INTERRUPT_MASK : 0);
}

static simkrt_status compare(simkrt_device *device, const uint32_t *query, const uint32_t *images,
                             uint32_t count)
{
    if (!SIMKRT_STATUS_READY(get(device, SIMKRT_REG_STATUS)))
        return SIMKRT_BUSY;
    simkrt_port_flush(query, SIMKRT_IMAGE_WORDS * sizeof *query);
    device->count = count;
    put(device, SIMKRT_REG_QUERY, simkrt_port_address(query));
    put(device, SIMKRT_REG_GALLERY, count ? simkrt_port_address(images) : 0);
    put(device, SIMKRT_REG_COUNT, count);
    put(device, SIMKRT_REG_COMMAND, SIMKRT_COMMAND_COMPARE);
    return SIMKRT_OK;
}

simkrt_status simkrt_start(simkrt_device *device, const simkrt_gallery *gallery,
                           const uint32_t *query)
{
    return compare(device, query, gallery->images, gallery->count);
}

static void read_ranking(const simkrt_device *device, simkrt_ranking *ranking)
{
    const uint32_t found = get(device, SIMKRT_REG_FOUND);
    ranking->found = found < SIMKRT_MATCHES ? found : SIMKRT_MATCHES;
    ranking->checksum = get(device, SIMKRT_REG_CHECKSUM);
    ranking->cycles = get(device, SIMKRT_REG_CYCLES);
    for (uint32_t rank = 0; rank < ranking->found; rank++) {
        put(device, SIMKRT_REG_RANK, rank);
        ranking->best[rank].index = get(device, SIMKRT_REG_MATCH_INDEX);
        const uint64_t high = get(device, SIMKRT_REG_MATCH_HIGH);
        ranking->best[rank].score = (int64_t)(high << 32 | get(device, SIMKRT_REG_MATCH_LOW));
    }
}

simkrt_status simkrt_poll(simkrt_device *device, simkrt_ranking *ranking)
{
    const uint32_t status = get(device, SIMKRT_REG_STATUS);
    if (SIMKRT_STATUS_ERROR(status)) {
        device->fault = SIMKRT_STATUS_ERROR(status);
        stop(device);
        return SIMKRT_FAULT;
    }
    if (!SIMKRT_STATUS_DONE(status))
        return SIMKRT_STATUS_READY(status) ? SIMKRT_INVALID : SIMKRT_PENDING;
    read_ranking(device, ranking);
    put(device, SIMKRT_REG_COMMAND, SIMKRT_COMMAND_ACKNOWLEDGE);
    return SIMKRT_OK;
}

simkrt_status simkrt_wait(simkrt_device *device, simkrt_ranking *ranking)
{
    const uint64_t cycles = (uint64_t)(device->count + 1) * device->period + SPARE_CYCLES;
    for (uint64_t polls = cycles * device->patience; polls > 0; polls--) {
        const simkrt_status status = simkrt_poll(device, ranking);
        if (status != SIMKRT_PENDING)
            return status;
    }
    stop(device);
    return SIMKRT_TIMEOUT;
}

simkrt_status simkrt_classify(simkrt_device *device, const simkrt_gallery *gallery,
                              const uint32_t *query, unsigned neighbors, int64_t threshold,
                              simkrt_result *result)
{
    simkrt_ranking ranking;
    if (neighbors < 1 || neighbors > SIMKRT_MATCHES)
        return SIMKRT_INVALID;
    simkrt_status status = simkrt_start(device, gallery, query);
    if (status == SIMKRT_OK)
        status = simkrt_wait(device, &ranking);
    if (status == SIMKRT_OK)
        *result = simkrt_vote(gallery, &ranking, neighbors, threshold);
    return status;
}

simkrt_status simkrt_verify(simkrt_device *device, const uint32_t *a, const uint32_t *b,
                            int64_t threshold, int *same, int64_t *score)
{
    simkrt_ranking ranking;
    simkrt_port_flush(b, SIMKRT_IMAGE_WORDS * sizeof *b);
    simkrt_status status = compare(device, a, b, 1);
    if (status == SIMKRT_OK)
        status = simkrt_wait(device, &ranking);
    if (status != SIMKRT_OK)
        return status;
    *same = ranking.best[0].score >= (threshold == SIMKRT_NO_THRESHOLD ? 0 : threshold);
    if (score)
        *score = ranking.best[0].score;
    return SIMKRT_OK;
}
