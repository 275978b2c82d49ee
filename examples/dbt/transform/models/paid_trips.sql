{{ config(materialized='ephemeral') }}
select * from {{ ref('trips') }} where cents > 0
