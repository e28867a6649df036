/* Stands for the Nios II HAL's. */
typedef unsigned long alt_u32;

void alt_dcache_flush(void *start, alt_u32 len);
