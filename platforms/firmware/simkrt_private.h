/* What the driver's files share. It is no part of the driver's interface. */
#ifndef SIMKRT_PRIVATE_H
#define SIMKRT_PRIVATE_H

#include "simkrt.h"
#include "simkrt_port.h"

#define WORD sizeof(uint32_t)

static inline uint32_t get(const simkrt_device *device, unsigned reg)
{
    return simkrt_port_read(device->base, reg);
}

static inline void put(const simkrt_device *device, unsigned reg, uint32_t value)
{
    simkrt_port_write(device->base, reg, value);
}

static inline size_t image_bytes(simkrt_size size)
{
    return (size_t)size.width * size.height * size.channels;
}

static inline size_t image_words(simkrt_size size)
{
    return (image_bytes(size) + WORD - 1) / WORD;
}

static inline int same_size(simkrt_size a, simkrt_size b)
{
    return a.width == b.width && a.height == b.height && a.channels == b.channels;
}

uint32_t simkrt_crc32(const void *start, size_t bytes);

/* Waits until the core would take a command. */
simkrt_status simkrt_settle(const simkrt_device *device);
/* Gives a command on `query`, and on `count` prototypes, which for COMPARE are at `prototypes`. */
simkrt_status simkrt_command(simkrt_device *device, uint32_t command, const uint32_t *query,
                             const uint32_t *prototypes, uint32_t count);

/* Each architecture has these: simkrt_network.c or simkrt_engine.c. */
simkrt_status simkrt_adopt_model(simkrt_device *device);
simkrt_status simkrt_start_pair(simkrt_device *device, const uint32_t *a, const uint32_t *b);

#endif
