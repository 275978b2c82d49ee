{% macro proof(column, length) %}
max(sha256(repeat({{ column }}::varchar, {{ length }})))
{% endmacro %}
