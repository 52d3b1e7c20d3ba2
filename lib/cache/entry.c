#include "cache/entry.h"

struct stored_key stored_key_from_encoding(canon_bytes encoding, canon_bytes hint, uint64_t hash)
{
    canon_bytes bytes = {encoding.data + sizeof(struct header), header_of(encoding)->bytes_size};
    canon_bytes name = key_encoded_name(encoding);
    bool is_name_and_bytes = encoding.size == key_size_of_name_and_bytes(name, bytes);
    if (is_name_and_bytes && !name.size && bytes_are_bare_key(bytes))
        return stored_key_from_bare(bytes, hash);
    /* Such a key is compared with its encoding, even if this request spelled it in a longer way. */
    if (is_name_and_bytes || !hint.size)
        return (struct stored_key){KEY_ENCODED + (uint32_t)encoding.size, encoding, {0}, hash};
    return (struct stored_key){KEY_HINTED + (uint32_t)hint.size, encoding, hint, hash};
}

struct entry *entry_create(const struct heap *heap, const struct stored_key *key)
{
    size_t head = key->form < KEY_HINTED ? 0 : offsetof(struct encoded_key, data);
    struct entry *entry = heap_alloc(heap, sizeof *entry + head + key->hint.size + key->bytes.size);
    if (!entry)
        return NULL;
    *entry = (struct entry){.link.hash = key->hash, .key_form = key->form};
    if (!entry_is_bare(entry)) {
        atomic_init(&entry_encoded(entry)->interned, NULL);
        entry_encoded(entry)->size = (uint32_t)key->bytes.size;
    }
    if (key->hint.size)
        memcpy(entry->key + head, key->hint.data, key->hint.size);
    memcpy(entry->key + head + key->hint.size, key->bytes.data, key->bytes.size);
    return entry;
}

void entry_free(const struct heap *heap, struct entry *entry)
{
    heap_free(heap, entry, entry_allocation(entry));
}

bool entry_has_key(const struct entry *entry, const struct stored_key *key)
{
    return entry_is_bare(entry) == (key->form < KEY_HINTED) &&
           bytes_equal(entry_key_bytes(entry), key->bytes);
}

canon_bytes entry_name(const struct entry *entry)
{
    return entry_is_bare(entry) ? (canon_bytes){0} : key_encoded_name(entry_encoding(entry));
}

canon_status entry_copy_key(canon_context *context, const struct entry *entry, canon_key **out_key)
{
    if (entry_is_bare(entry))
        return canon_key_copy(context, &(canon_key){.bytes = entry_key_bytes(entry)}, out_key, NULL);
    return key_decode(context, entry_encoding(entry), out_key);
}
