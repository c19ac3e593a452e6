# The code that --fast injects. It takes none of the user's flags: it runs inside the target, with
# no C library, and may touch no register that it has not saved.

HELPER_SOURCES := arch/$(MACHINE)/helper.S tracer/helper/record.c tracer/helper/capture.c
HELPER_FLAGS := -Itracer -I. -std=gnu11 -O2 -fPIE -ffreestanding -fno-builtin \
	-fno-stack-protector -fno-asynchronous-unwind-tables -fno-jump-tables -fvisibility=hidden \
	-nostdlib -static -Wl,--build-id=none,-T,tracer/helper/helper.ld
HELPER_FLAGS_x86_64 := -mgeneral-regs-only -fcf-protection=none -DHELPER_CALL_PUSH=8
HELPER_FLAGS_aarch64 := -mgeneral-regs-only -mbranch-protection=none -mno-outline-atomics
HELPER_FLAGS_riscv64 := -march=rv64imac -mabi=lp64 -mcmodel=medany -mno-relax -msmall-data-limit=0

$(BUILD)/helper.bin: $(HELPER_SOURCES) tracer/helper/helper.ld \
		$(wildcard tracer/helper/*.h arch/$(MACHINE)/block.h arch/generic/spill.h)
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) $(HELPER_FLAGS) $(HELPER_FLAGS_$(MACHINE)) $(HELPER_SOURCES) -o $(BUILD)/helper.elf
	@$(OBJCOPY) -O binary -j .text $(BUILD)/helper.elf $@

$(BUILD)/helper.o: tracer/helper/embed.S $(BUILD)/helper.bin
	@$(CC) $(CFLAGS) -DHELPER_MACHINE=$(MACHINE) -DHELPER_IMAGE='"$(BUILD)/helper.bin"' -c $< -o $@

$(LIBRARY): $(BUILD)/helper.o
