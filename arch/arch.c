#include "arch/aarch64/aarch64.h"
#include "arch/arm/arm.h"
#include "arch/i386/i386.h"
#include "arch/riscv64/riscv64.h"
#include "arch/x86_64/x86_64.h"

#include <elf.h>
#include <unistd.h>

static const struct arch *const arches[] = { &arch_x86_64, &arch_i386, &arch_aarch64, &arch_arm,
					     &arch_riscv64 };

const struct arch *arch_for_elf(uint16_t machine, uint8_t word_size, bool big_endian)
{
	for (size_t i = 0; i < COUNT(arches) && !big_endian; i++) {
		if (arches[i]->elf_machine == machine && arches[i]->word_size == word_size)
			return arches[i];
	}
	return NULL;
}

const struct arch *arch_of_program(int fd, const char **obstacle)
{
	Elf32_Ehdr header;
	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return arch_host();
	bool big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
	const struct arch *arch = arch_for_elf(
		header.e_machine, header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4, big_endian);
	if (arch == arch_host() || (arch == &arch_i386 && arch_host() == &arch_x86_64))
		return arch;
	if (obstacle)
		*obstacle =
			big_endian ? "its program is big-endian, which ptr-trace does not support"
			: arch	   ? "its program needs a ptr-trace built for its own architecture"
			       : "its program is for an architecture that ptr-trace does not support";
	return NULL;
}

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "ptr-trace does not support big-endian processors"

#elif defined(__x86_64__) || defined(__i386__)

const struct arch *arch_host(void)
{
	return sizeof(void *) == 8 ? &arch_x86_64 : &arch_i386;
}

uint64_t arch_read_cycles(void)
{
	return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

const struct arch *arch_host(void)
{
	return &arch_aarch64;
}

uint64_t arch_read_cycles(void)
{
	uint64_t cycles;
	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(cycles));
	return cycles;
}

#elif defined(__arm__) && defined(__ARM_EABI__)

const struct arch *arch_host(void)
{
	return &arch_arm;
}

uint64_t arch_read_cycles(void)
{
	return now_ns();
}

#elif defined(__riscv) && __riscv_xlen == 64

const struct arch *arch_host(void)
{
	return &arch_riscv64;
}

uint64_t arch_read_cycles(void)
{
	uint64_t cycles;
	__asm__ volatile("rdtime %0" : "=r"(cycles));
	return cycles;
}

#else
#error "there is no back end for this processor"
#endif
