# The code that --fast injects. It takes none of the user's flags: it runs inside the target, with
# no C library, and may touch no register that it has not saved.

HELPER_SOURCES := arch/x86_64/helper.S tracer/helper/record.c tracer/helper/capture.c
HELPER_FLAGS := -Itracer -I. -std=gnu11 -O2 -fPIE -ffreestanding -fno-builtin -mgeneral-regs-only \
	-fno-stack-protector -fcf-protection=none -fno-asynchronous-unwind-tables -fno-jump-tables \
	-fvisibility=hidden -DHELPER_CALL_PUSH=8 -nostdlib -static -Wl,--build-id=none,-T,tracer/helper/helper.ld

$(BUILD)/helper.bin: $(HELPER_SOURCES) $(wildcard tracer/helper/*.h) arch/x86_64/block.h \
		tracer/helper/helper.ld
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) $(HELPER_FLAGS) $(HELPER_SOURCES) -o $(BUILD)/helper.elf
	@$(OBJCOPY) -O binary -j .text $(BUILD)/helper.elf $@

$(BUILD)/helper.o: arch/x86_64/embed.S $(BUILD)/helper.bin
	@$(CC) $(CFLAGS) -DHELPER_IMAGE='"$(BUILD)/helper.bin"' -c $< -o $@

$(LIBRARY): $(BUILD)/helper.o
