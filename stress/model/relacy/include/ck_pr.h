/* A thread that spins is not made to yield, so that it also gets as far as sleeping. */
#define ck_pr_stall() ((void)0)
