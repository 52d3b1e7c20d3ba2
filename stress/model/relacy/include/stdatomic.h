/* C11's atomics as calls to the model. An atomic that is used in any other way fails to link. */
#ifndef CANON_MODEL_STDATOMIC_H
#define CANON_MODEL_STDATOMIC_H

#include "model.h"

#define memory_order_relaxed ORDER_RELAXED
#define memory_order_acquire ORDER_ACQUIRE
#define memory_order_release ORDER_RELEASE
#define memory_order_acq_rel ORDER_ACQ_REL
#define memory_order_seq_cst ORDER_SEQ_CST

#define SITE(operation, order)                                                         \
    ({                                                                                 \
        static struct site site_ __attribute__((section("sites"), aligned(8))) = {     \
            __FILE__, __func__, __LINE__, OPERATION_##operation, order, false, false}; \
        &site_;                                                                        \
    })

#define PLAIN(place) __typeof__((void)0, *(place))
#define PLACE(place) (void *)(place), sizeof *(place)
#define WORD(place, value) (uint64_t)(PLAIN(place))(value)

#define MODIFY(operation, place, operand, order) \
    ({ (PLAIN(place)) model_modify(SITE(operation, order), PLACE(place), WORD(place, operand)); })

#define SWAP(place, expected, value, order, failure)                                                   \
    ({                                                                                                 \
        PLAIN(place) wanted_ = *(expected);                                                            \
        PLAIN(place)                                                                                   \
        found_ = (PLAIN(place))model_swap(SITE(SWAP, order), failure, PLACE(place), (uint64_t)wanted_, \
                                          WORD(place, value));                                         \
        if (found_ != wanted_)                                                                         \
            *(expected) = found_;                                                                      \
        found_ == wanted_;                                                                             \
    })

#define atomic_init(place, value) ((void)(*(PLAIN(place) *)(place) = (value)))
#define atomic_thread_fence(order) model_fence(SITE(FENCE, order))
#define atomic_signal_fence(order) ((void)0) /* it orders nothing between threads */
#define atomic_load_explicit(place, order) ((PLAIN(place))model_load(SITE(LOAD, order), PLACE(place)))
#define atomic_store_explicit(place, value, order) ((void)MODIFY(STORE, place, value, order))
#define atomic_exchange_explicit(place, value, order) MODIFY(EXCHANGE, place, value, order)
#define atomic_fetch_add_explicit(place, operand, order) MODIFY(ADD, place, operand, order)
#define atomic_fetch_sub_explicit(place, operand, order) MODIFY(SUB, place, operand, order)
#define atomic_fetch_and_explicit(place, operand, order) MODIFY(AND, place, operand, order)
#define atomic_fetch_or_explicit(place, operand, order) MODIFY(OR, place, operand, order)
#define atomic_fetch_xor_explicit(place, operand, order) MODIFY(XOR, place, operand, order)
#define atomic_compare_exchange_strong_explicit(place, expected, value, order, failure) \
    SWAP(place, expected, value, order, SITE(FAILED_SWAP, failure))
#define atomic_compare_exchange_weak_explicit atomic_compare_exchange_strong_explicit

#define atomic_load(place) atomic_load_explicit(place, ORDER_SEQ_CST)
#define atomic_store(place, value) atomic_store_explicit(place, value, ORDER_SEQ_CST)
#define atomic_exchange(place, value) MODIFY(EXCHANGE, place, value, ORDER_SEQ_CST)
#define atomic_fetch_add(place, operand) MODIFY(ADD, place, operand, ORDER_SEQ_CST)
#define atomic_fetch_sub(place, operand) MODIFY(SUB, place, operand, ORDER_SEQ_CST)
#define atomic_fetch_and(place, operand) MODIFY(AND, place, operand, ORDER_SEQ_CST)
#define atomic_fetch_or(place, operand) MODIFY(OR, place, operand, ORDER_SEQ_CST)
#define atomic_compare_exchange_strong(place, expected, value) \
    SWAP(place, expected, value, ORDER_SEQ_CST, NULL)
#define atomic_compare_exchange_weak atomic_compare_exchange_strong

#endif
