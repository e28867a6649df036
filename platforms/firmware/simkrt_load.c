/* Loading a packed model into an engine, and reading it back. simkrt_packed.h has its format. */
#include "simkrt_engine.h"
#include "simkrt_packed.h"
#include "simkrt_private.h"

enum { NEED_REGISTER, NEED_VALUE, NEED_EXACT, NEED_WORDS };
enum { SEGMENT_TABLE, SEGMENT_LENGTH, SEGMENT_WORDS };

static const uint32_t *first_segment(const uint32_t *model)
{
    return model + PACKED_HEADER_WORDS + (size_t)model[PACKED_NEEDS] * NEED_WORDS;
}

static const uint32_t *next_segment(const uint32_t *segment)
{
    return segment + SEGMENT_WORDS + segment[SEGMENT_LENGTH];
}

/* The lengths are checked as well as the CRC, so that no file leads outside itself. */
static int is_whole(const uint32_t *model, size_t bytes)
{
    if (bytes / WORD <= PACKED_HEADER_WORDS || model[PACKED_MAGIC] != PACKED_MAGIC_WORD ||
        model[PACKED_VERSION] != PACKED_FORMAT_VERSION)
        return 0;
    const uint32_t end = model[PACKED_LENGTH] - 1;
    if (end < PACKED_HEADER_WORDS || end >= bytes / WORD || model[PACKED_WORDS] == 0 ||
        model[end] != simkrt_crc32(model, end * WORD))
        return 0;
    uint64_t at = PACKED_HEADER_WORDS + (uint64_t)model[PACKED_NEEDS] * NEED_WORDS;
    for (uint32_t n = 0; n < model[PACKED_SEGMENTS]; n++) {
        if (at + SEGMENT_WORDS > end)
            return 0;
        at += (uint64_t)SEGMENT_WORDS + model[at + SEGMENT_LENGTH];
    }
    return at == end;
}

static int64_t joined(uint32_t low, uint32_t high)
{
    return (int64_t)((uint64_t)high << 32 | low);
}

simkrt_status simkrt_inspect(const uint32_t *model, size_t bytes, simkrt_model_facts *facts)
{
    if (!is_whole(model, bytes))
        return SIMKRT_DAMAGED;
    const simkrt_size size = {model[PACKED_WIDTH], model[PACKED_HEIGHT], model[PACKED_CHANNELS]};
    facts->arch = model[PACKED_ARCH];
    facts->size = size;
    facts->image_words = (uint32_t)image_words(size);
    facts->description_words = model[PACKED_WORDS];
    facts->fingerprint = model[PACKED_FINGERPRINT];
    facts->score_one = joined(model[PACKED_ONE_LOW], model[PACKED_ONE_HIGH]);
    facts->threshold = joined(model[PACKED_THRESHOLD_LOW], model[PACKED_THRESHOLD_HIGH]);
    return SIMKRT_OK;
}

static simkrt_status check_needs(simkrt_device *device, const uint32_t *model)
{
    static const char *const names[] = LIMIT_NAMES;
    const uint32_t *need = model + PACKED_HEADER_WORDS;
    for (; need < first_segment(model); need += NEED_WORDS) {
        const uint32_t reg = need[NEED_REGISTER];
        const int known = reg - FIRST_LIMIT < sizeof names / sizeof *names;
        const simkrt_shortage shortage = {known ? names[reg - FIRST_LIMIT] : "a later engine's limit",
                                          need[NEED_VALUE], known ? get(device, reg) : 0};
        if (need[NEED_EXACT] ? shortage.needed != shortage.available
                             : shortage.needed > shortage.available) {
            device->shortage = shortage;
            return SIMKRT_TOO_LARGE;
        }
    }
    return SIMKRT_OK;
}

simkrt_status simkrt_load(simkrt_device *device, const uint32_t *model, size_t bytes)
{
    simkrt_model_facts facts;
    simkrt_status status = device->pending ? SIMKRT_BUSY : simkrt_inspect(model, bytes, &facts);
    if (status == SIMKRT_OK && facts.arch != SIMKRT_ARCH)
        status = SIMKRT_MISMATCH;
    if (status == SIMKRT_OK)
        status = check_needs(device, model);
    if (status != SIMKRT_OK)
        return status;
    const uint32_t *segment = first_segment(model);
    for (uint32_t n = 0; n < model[PACKED_SEGMENTS]; n++, segment = next_segment(segment)) {
        put(device, SIMKRT_REG_TABLE, segment[SEGMENT_TABLE]);
        for (uint32_t row = 0; row < segment[SEGMENT_LENGTH]; row++)
            put(device, SIMKRT_REG_TABLE_DATA, segment[SEGMENT_WORDS + row]);
    }
    status = simkrt_settle(device);
    device->size = facts.size;
    device->even_score = SIMKRT_ARCH == SIMKRT_ARCH_METRIC_ENGINE ? -facts.score_one : 0;
    device->words = facts.description_words;
    device->period = get(device, SIMKRT_REG_PERIOD);
    device->room = get(device, SIMKRT_REG_ROOM);
    device->described = 0;
    return status;
}

simkrt_status simkrt_read_table(simkrt_device *device, uint32_t table, uint32_t *words,
                                uint32_t count)
{
    if (device->pending)
        return SIMKRT_BUSY;
    for (uint32_t row = 0; row < count; row++) {
        put(device, SIMKRT_REG_TABLE, table + row);
        if (simkrt_settle(device) != SIMKRT_OK)
            return SIMKRT_BUSY;
        words[row] = get(device, SIMKRT_REG_TABLE_DATA);
    }
    return SIMKRT_OK;
}

simkrt_status simkrt_holds(simkrt_device *device, const uint32_t *model, size_t bytes)
{
    if (!is_whole(model, bytes))
        return SIMKRT_DAMAGED;
    const uint32_t *segment = first_segment(model);
    for (uint32_t n = 0; n < model[PACKED_SEGMENTS]; n++, segment = next_segment(segment)) {
        for (uint32_t row = 0; row < segment[SEGMENT_LENGTH]; row++) {
            uint32_t word;
            const simkrt_status status = simkrt_read_table(device, segment[SEGMENT_TABLE] + row, &word, 1);
            if (status != SIMKRT_OK)
                return status;
            if (word != segment[SEGMENT_WORDS + row])
                return SIMKRT_MISMATCH;
        }
    }
    return SIMKRT_OK;
}
