/* Stands for the header that the board support package generates. */
#define SIMKRT_BASE 0x2000000
