/* Keeping an engine's descriptions in step with a gallery. */
#include "simkrt_engine.h"
#include "simkrt_private.h"

simkrt_status simkrt_adopt_model(simkrt_device *device)
{
    return simkrt_load(device, simkrt_packed_model, simkrt_packed_model_bytes);
}

simkrt_status simkrt_spill(simkrt_device *device, uint32_t *memory, size_t words)
{
    if (device->pending)
        return SIMKRT_BUSY;
    device->spill = memory;
    device->spill_words = words;
    if (device->spilled)
        device->described = 0;
    return SIMKRT_OK;
}

/* The interrupt is held off, so that a handler does not take this result. */
static simkrt_status run(simkrt_device *device, uint32_t command, const uint32_t *image)
{
    simkrt_ranking unused;
    const uint32_t control = get(device, SIMKRT_REG_CONTROL);
    put(device, SIMKRT_REG_CONTROL, 0);
    simkrt_status status = simkrt_command(device, command, image, NULL, 0);
    if (status == SIMKRT_OK)
        status = simkrt_wait(device, &unused);
    put(device, SIMKRT_REG_CONTROL, control);
    return status;
}

static simkrt_status keep_on_chip(simkrt_device *device, const uint32_t *image, uint32_t place)
{
    put(device, SIMKRT_REG_PLACE, place);
    return run(device, SIMKRT_COMMAND_ENROL, image);
}

static simkrt_status keep_in_memory(simkrt_device *device, const uint32_t *image, uint32_t place)
{
    uint32_t *const description = device->spill + (size_t)place * device->words;
    simkrt_status status = run(device, SIMKRT_COMMAND_DESCRIBE, image);
    if (status == SIMKRT_OK)
        status = simkrt_read_table(device, SIMKRT_TABLE_DESCRIPTION, description, device->words);
    simkrt_port_flush(description, device->words * WORD);
    return status;
}

static simkrt_status check_room(simkrt_device *device, const simkrt_gallery *gallery)
{
    if (!same_size(gallery->size, device->size))
        return SIMKRT_MISMATCH;
    if (gallery->count <= device->room ||
        (uint64_t)gallery->count * device->words <= device->spill_words)
        return SIMKRT_OK;
    const uint32_t lent = (uint32_t)(device->spill_words / device->words);
    const simkrt_shortage shortage = {"prototypes", gallery->count,
                                      lent > device->room ? lent : device->room};
    device->shortage = shortage;
    return SIMKRT_TOO_LARGE;
}

simkrt_status simkrt_prepare(simkrt_device *device, const simkrt_gallery *gallery)
{
    const int spills = gallery->count > device->room;
    const int known = gallery->edition == device->edition && spills == device->spilled;
    simkrt_status status = check_room(device, gallery);
    if (status != SIMKRT_OK || (known && device->described >= gallery->count && !device->displaced))
        return status;
    if (device->pending)
        return SIMKRT_BUSY;
    if (!known)
        device->described = 0;
    device->edition = gallery->edition;
    device->spilled = spills;
    if (device->displaced && device->described && !spills)
        status = keep_on_chip(device, gallery->images, 0);
    device->displaced = status != SIMKRT_OK;
    while (status == SIMKRT_OK && device->described < gallery->count) {
        const uint32_t *const image = gallery->images + device->described * image_words(device->size);
        status = (spills ? keep_in_memory : keep_on_chip)(device, image, device->described);
        device->described += status == SIMKRT_OK;
    }
    return status;
}

simkrt_status simkrt_start(simkrt_device *device, const simkrt_gallery *gallery,
                           const uint32_t *query)
{
    const simkrt_status status = simkrt_prepare(device, gallery);
    if (status != SIMKRT_OK)
        return status;
    if (device->spilled)
        return simkrt_command(device, SIMKRT_COMMAND_COMPARE, query, device->spill, gallery->count);
    return simkrt_command(device, SIMKRT_COMMAND_SEARCH, query, NULL, gallery->count);
}

/* The second image borrows the first prototype's place. */
simkrt_status simkrt_start_pair(simkrt_device *device, const uint32_t *a, const uint32_t *b)
{
    if (device->pending)
        return SIMKRT_BUSY;
    device->displaced = 1;
    const simkrt_status status = keep_on_chip(device, b, 0);
    return status == SIMKRT_OK ? simkrt_command(device, SIMKRT_COMMAND_SEARCH, a, NULL, 1) : status;
}
