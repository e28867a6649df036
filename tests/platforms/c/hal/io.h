/* Stands for the Nios II HAL's. mock_core.c answers. */
#include <stdint.h>

int mock_read(uintptr_t address);
void mock_write(uintptr_t address, int value);

#define IORD_32DIRECT(base, offset) mock_read((base) + (offset))
#define IOWR_32DIRECT(base, offset, value) mock_write((base) + (offset), value)
