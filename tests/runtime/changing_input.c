/* Changes the inputs of a call while it runs, as another process may rewrite a memory map.
 *
 * The inputs lie in a file that is mapped twice. The library reads one mapping, and this writes the
 * other. The tripwire keeps all but the last few pages that were read out of reach, and counts the
 * faults. So on one thread it changes the inputs at the same moment of every run. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { OPEN_PAGES = 4, MOST_CHANGES = 16 }; /* one instruction may need four pages */

static char *seen, *written, *open_pages[OPEN_PAGES];
static const char *versions[2], *in_use;
static long page, pages, faults, next, period, changes;
static struct sigaction earlier;
volatile int racing;

/* Pages that hold no input stay out of reach, so that reading past an array is a crash. */
static void open_all(void) {
    for (long i = 0; i < pages; i++)
        if (in_use[i]) mprotect(seen + i * page, page, PROT_READ);
}

static void on_fault(int signal, siginfo_t *info, void *context) {
    uintptr_t number = ((uintptr_t)info->si_addr - (uintptr_t)seen) / page;
    char **slot = open_pages + faults % OPEN_PAGES;
    if (number >= (uintptr_t)pages || !in_use[number] || changes == MOST_CHANGES) {
        sigaction(SIGSEGV, &earlier, NULL);
        return;
    }
    if (*slot) mprotect(*slot, page, PROT_NONE);
    mprotect(*slot = seen + number * page, page, PROT_READ);
    if (++faults == next) {
        memcpy(written, versions[++changes & 1], pages * page);
        next += period;
        if (!period) changes = MOST_CHANGES;
        if (changes == MOST_CHANGES) open_all();
    }
}

void lay(char *read, char *write, const char *clean, const char *spoilt, const char *used, long n) {
    seen = read, written = write, versions[0] = clean, versions[1] = spoilt, in_use = used;
    page = sysconf(_SC_PAGESIZE), pages = n;
    memcpy(written, clean, pages * page);
    mprotect(seen, pages * page, PROT_NONE);
    open_all();
}

/* Spoil the inputs at this fault. With a step, go back and forth after every so many more. */
void arm(long moment, long step) {
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    faults = changes = 0, next = moment, period = step;
    memset(open_pages, 0, sizeof open_pages);
    mprotect(seen, pages * page, PROT_NONE);
    sigaction(SIGSEGV, &action, &earlier);
}

long disarm(void) {
    open_all();
    sigaction(SIGSEGV, &earlier, NULL);
    return faults;
}

/* For another thread: spoil stretches of any length for a moment each, while `racing` is set. */
void race(void) {
    uint64_t random = 1, words = pages * page / 8;
    while (racing) {
        random = random * 6364136223846793005u + 1442695040888963407u;
        uint64_t start = (random >> 33) % words, count = 1 << (random >> 20) % 14;
        count = start + count < words ? count : words - start;
        memcpy(written + 8 * start, versions[1] + 8 * start, 8 * count);
        for (volatile int wait = 1 << (random >> 10) % 14; wait; wait--) {}
        memcpy(written + 8 * start, versions[0] + 8 * start, 8 * count);
    }
}
